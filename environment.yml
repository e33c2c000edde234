# For conda and Binder. pip adds the smaller libraries that pyproject.toml lists.
name: trigger-lab
channels:
  - conda-forge
dependencies:
  - python>=3.11
  - ipywidgets>=8.1.5
  - jupyterlab>=4.2,<5
  - matplotlib-base>=3.9
  - networkx>=3.3
  - pip
  - pip:
      - --editable .
