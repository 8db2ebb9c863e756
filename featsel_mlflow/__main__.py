from featsel_mlflow.cli import launch

launch()
