# For conda and Binder. tests/test_packaging.py holds these bounds equal to pyproject.toml's.
name: trigger-lab
channels:
  - conda-forge
dependencies:
  - python>=3.11
  - anywidget>=0.9.18
  - croniter>=6
  - ipython>=8.12
  - ipywidgets>=8.1.5
  - jinja2>=3.1
  - jupyterlab>=4.2,<5
  - lazy-loader>=0.6
  - markupsafe>=2.1
  - matplotlib-base>=3.9
  - networkx>=3.3
  - pathspec>=0.12
  - pendulum>=3
  - psutil>=6
  - pydantic>=2.7
  - requests>=2.32.4
  - pip
  - pip:
      - --editable .
