from sutra.cli import main

main()
