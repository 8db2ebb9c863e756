# Dependencies only: MLflow caches an environment by this file, so the package itself would go stale.
# They are pinned to tested versions, so that one commit keeps giving one list.
name: featsel-mlflow
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.11
  - pip
  - pip:
      - charset-normalizer==3.5.3
      - filelock==4.7.0
      - jinja2==3.1.6
      - joblib==1.6.0
      - lightgbm==4.7.0
      - matplotlib==3.11.2
      - mlflow==3.19.0
      - mslex==1.3.0
      - numba==0.68.1
      - numpy==2.4.6
      - optuna==5.1.0
      - pandas==3.1.2
      - pillow==13.1.0
      - platformdirs==4.16.0
      - psutil==7.2.2
      - pyarrow==26.0.1
      - python-calamine==0.12.0
      - requests==2.34.2
      - rich==15.0.0
      - scikit-learn==1.9.1
      - scipy==1.17.1
      - skops==0.16.0
      - threadpoolctl==3.8.0
      # For an artifact root in a bucket, to which the job writes directly.
      - azure-identity==1.27.1
      - azure-storage-blob==12.31.1
      - boto3==1.45.11
      - google-cloud-storage==3.18.2
