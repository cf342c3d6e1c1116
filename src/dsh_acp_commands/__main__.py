from dsh_acp_commands.cli.main import main

raise SystemExit(main())
