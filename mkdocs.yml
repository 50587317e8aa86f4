site_name: Sutra
theme:
  name: readthedocs
  highlightjs: false
markdown_extensions:
  - pymdownx.superfences
  - pymdownx.highlight: {noclasses: true}
validation:
  anchors: warn
  omitted_files: warn
  unrecognized_links: warn
nav:
  - index.md
  - Tutorial:
      - concepts.md
      - tutorial.md
  - How-to:
      - running.md
      - serving.md
      - memory.md
      - graphs.md
      - questions.md
      - records.md
      - algebra.md
      - tables.md
      - linking.md
      - stores.md
      - learning.md
      - substrates.md
      - validation.md
      - probes.md
      - layers.md
      - spiking.md
      - tools.md
      - speed.md
      - existing-programs.md
  - Reference:
      - language.md
      - builtins.md
      - data-files.md
      - search.md
      - capacity.md
      - formats.md
      - runtime.md
      - measurements.md
      - comparison.md
      - ARCHITECTURE.md
