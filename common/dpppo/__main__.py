from dpppo.cli import main

main()
