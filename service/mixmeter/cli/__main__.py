from mixmeter.cli import main

main()
