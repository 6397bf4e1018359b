# `make hooks` installs these. They use the tools in .venv, so their versions are pyproject.toml's.
repos:
  - repo: local
    hooks:
      - id: format
        name: ruff format
        entry: .venv/bin/ruff format --force-exclude
        language: system
        types_or: [python, jupyter]
      - id: clean
        name: strip execution counts and metadata from notebooks
        entry: .venv/bin/nbdev-clean
        language: system
        types: [jupyter]
        pass_filenames: false
      - id: export
        name: export the notebooks
        entry: make export
        language: system
        types: [jupyter]
        pass_filenames: false
