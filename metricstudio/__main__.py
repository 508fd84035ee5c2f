from metricstudio.cli.main import main

main()
