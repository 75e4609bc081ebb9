from vinv.cli.main import main

main()
