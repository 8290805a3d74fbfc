from gpu_conformance.cli.main import main

raise SystemExit(main())
