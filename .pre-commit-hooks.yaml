- id: burr-validate
  name: burr-validate
  description: Finds state mistakes in Apache Burr and LangGraph graphs. It imports your code.
  entry: burr-validate check
  # It runs in the project's own environment, where the libraries that build its apps are.
  language: system
  files: (\.py|\.ipynb|\.json|(^|/)pyproject\.toml)$
  # A change to a helper can break an app in another file, so the whole project is checked.
  pass_filenames: false
