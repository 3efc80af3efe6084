"""Graph snapshots, file formats, the kernel runtime and the algorithms. Knows no UQL."""
