from dpppo.cli.commands import main

main()
