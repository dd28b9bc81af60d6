from hippocampus.cli.main import main

main()
