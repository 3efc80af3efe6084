"""Pictures of results: a result is cut down to a scene, which is laid out and drawn as one HTML page."""
