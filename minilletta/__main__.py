from minilletta.cli import main

main()
