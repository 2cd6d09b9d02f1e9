- id: burr-validate
  name: burr-validate
  description: Finds state mistakes in Apache Burr and LangGraph graphs. It imports your code.
  entry: burr-validate check
  # The hook has an environment of its own, without the project's dependencies.
  args: [--stub-missing-imports]
  language: python
  files: (\.py|\.ipynb|\.json|(^|/)pyproject\.toml)$
  # A change to a helper can break an app in another file, so the whole project is checked.
  pass_filenames: false
