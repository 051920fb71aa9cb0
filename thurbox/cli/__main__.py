from thurbox.cli.main import main

main()
