from boneage.cli import main

main()
