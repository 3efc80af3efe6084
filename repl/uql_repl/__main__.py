from uql_repl.cli import main

raise SystemExit(main())
