name: tracked-harness
channels:
  - conda-forge
dependencies:
  - python=3.12
  - pip
  - pip:
      # Brings the dependencies in pyproject.toml. The entry points run the project's own copy of the code.
      - .
