# How the book shows the experiments.
ipynb-filters:
  - python -c "from stel_nbs.book.protocols import main; main()"
code-fold: true
code-summary: The code
