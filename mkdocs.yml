site_name: tracked-harness
strict: true
use_directory_urls: false
exclude_docs: hooks/
hooks: [docs/hooks/from_code.py]
watch: [README.md, CHANGELOG.md]

validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

theme:
  name: material
  font: false  # or each page would fetch fonts from Google
  features: [content.code.copy, navigation.footer, navigation.sections, search.highlight]

markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
  - toc: {permalink: true}

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [.]
          options:
            heading_level: 3
            separate_signature: true
            show_bases: false
            show_root_full_path: false
            show_root_heading: true
            show_signature_annotations: true
            show_source: false

nav:
  - Home: index.md
  - Tutorial: tutorial.md
  - Recipes:
      - recipes/own-estimator.md
      - recipes/time-series.md
      - recipes/rare-classes.md
      - recipes/against-production.md
      - recipes/retrain.md
      - recipes/other-framework.md
      - recipes/many-tables.md
      - recipes/shared-server.md
      - recipes/audit.md
      - recipes/cross-validate.md
      - examples.md
  - Reference:
      - reference/cli.md
      - reference/spec.md
      - reference/python.md
      - reference/codes.md
      - glossary.md
  - Data and algorithms:
      - files.md
      - strategies.md
      - findings.md
      - catalogue.md
      - algorithms.md
      - metrics.md
      - production.md
  - The answer:
      - outcome.md
      - verdict.md
      - models.md
      - report.md
      - auditing.md
  - Running:
      - run-tree.md
      - speed.md
      - pipelines.md
      - suites.md
      - teams.md
      - windows.md
  - At the back:
      - method.md
      - limits.md
      - record.md
      - benchmarks.md
      - architecture.md
      - changelog.md
