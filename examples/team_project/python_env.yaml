python: "3.12"
build_dependencies:
  - pip
dependencies:
  - -r requirements.txt
