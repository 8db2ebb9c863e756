import sys

from featsel_mlflow.cli import main

sys.exit(main())
