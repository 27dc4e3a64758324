from secbed.cli import main

main()
