from dpppo_server.cli import main

main()
