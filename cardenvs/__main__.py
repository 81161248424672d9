from cardenvs.cli.main import main

main()
