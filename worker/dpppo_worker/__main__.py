from dpppo_worker.cli import main

main()
