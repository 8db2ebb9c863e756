# Dependencies only: MLflow caches an environment by this file, so the package itself would go stale.
name: featsel-mlflow
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.12
  - pip
  - pip:
      - charset-normalizer>=3.4
      - filelock>=3.16
      - jinja2>=3.1
      - joblib>=1.4
      - lightgbm>=4.6
      - matplotlib>=3.10
      - mlflow>=3.16,<4
      - numba>=0.61
      - numpy>=2.0
      - optuna>=4.5
      - pandas>=2.3
      - pillow>=11
      - platformdirs>=4
      - psutil>=6
      - pyarrow>=20
      - python-calamine>=0.12
      - requests>=2.32
      - rich>=13
      - scikit-learn>=1.8
      - scipy>=1.15
      - threadpoolctl>=3.5
