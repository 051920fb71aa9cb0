from thurbox.tui.main import main

main()
