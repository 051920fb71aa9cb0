from thurbox.mcp.main import main

main()
