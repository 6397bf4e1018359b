project:
  type: website
  output-dir: _book
  render:
    - nbs/index.qmd
    - nbs/**/*.ipynb
    - nbs/**/*.qmd
    - nbs/**/*.md

execute:
  enabled: false  # the pages show their stored outputs

format:
  html:
    toc: true
    toc-expand: true
    html-math-method: mathml  # needs no script from the network
    css: assets/book.css
    code-overflow: wrap
    lightbox: true
    grid:
      body-width: 900px

website:
  title: Stels and counting grids
  page-navigation: true
  search: true
  sidebar:
    style: docked
    collapse-level: 1
    contents:
      - text: Welcome
        href: nbs/index.qmd
      - nbs/tour.ipynb
      - section: Stels
        contents:
          - nbs/stels/niw.ipynb
          - nbs/stels/polya.ipynb
          - nbs/stels/gibbs.ipynb
          - nbs/stels/palettes.ipynb
          - nbs/stels/blocked.ipynb
          - nbs/stels/collapsed.ipynb
          - nbs/stels/synthetic.ipynb
          - nbs/stels/inputs.ipynb
          - nbs/stels/channels.ipynb
          - nbs/stels/explaining.ipynb
          - nbs/stels/estimator.ipynb
          - nbs/stels/em.ipynb
          - nbs/stels/merging.ipynb
          - nbs/stels/bayesian.ipynb
          - nbs/stels/posterior.ipynb
          - nbs/stels/descriptors.ipynb
          - nbs/stels/classifier.ipynb
          - nbs/stels/plots.ipynb
      - section: Grids
        contents:
          - nbs/grids/windows.ipynb
          - nbs/grids/products.ipynb
          - nbs/grids/counting.ipynb
          - nbs/grids/componential.ipynb
          - nbs/grids/learning.ipynb
          - nbs/grids/inference.ipynb
          - nbs/grids/counts.ipynb
          - nbs/grids/clusters.ipynb
          - nbs/grids/estimator.ipynb
          - nbs/grids/models.ipynb
          - nbs/grids/synthetic.ipynb
          - nbs/grids/layers.ipynb
          - nbs/grids/epitome.ipynb
          - nbs/grids/classifier.ipynb
          - nbs/grids/sequences.ipynb
          - nbs/grids/vocabulary.ipynb
          - nbs/grids/plots.ipynb
          - nbs/grids/explorer.ipynb
      - section: From images to words
        contents:
          - nbs/vision/arrays.ipynb
          - nbs/vision/units.ipynb
          - nbs/vision/finding.ipynb
          - nbs/vision/stills.ipynb
          - nbs/vision/video.ipynb
          - nbs/vision/images.ipynb
          - nbs/vision/sift.ipynb
          - nbs/vision/pooling.ipynb
          - nbs/vision/words.ipynb
          - nbs/vision/svm.ipynb
      - section: The papers, reproduced
        contents:
          - nbs/guides/verdicts.qmd
          - nbs/results/stels.md
          - nbs/results/grids.md
          - nbs/guides/map.qmd
          - nbs/guides/departures.qmd
          - section: The protocols
            contents: nbs/experiments/*.ipynb
      - section: Guides
        contents:
          - nbs/guides/images.ipynb
          - nbs/guides/counts.ipynb
          - nbs/guides/reproducing.qmd
          - nbs/guides/scale.qmd
          - nbs/guides/speed.qmd
      - nbs/reference.md
      - nbs/guides/contributing.qmd
      - section: The machinery
        contents:
          - nbs/compiled/kernels.ipynb
          - nbs/compiled/lanes.ipynb
          - nbs/compiled/elementary.ipynb
          - nbs/limits.ipynb
          - nbs/fitted.ipynb
          - nbs/writing.ipynb
          - nbs/style.ipynb
          - nbs/bundle.ipynb
          - nbs/public_names.ipynb
          - section: Saving models
            contents: nbs/saving/*.ipynb
          - section: Commands
            contents: nbs/commands/*.ipynb
          - section: Reproducing
            contents: nbs/reproduce/*.ipynb
          - section: Benchmarks
            contents: nbs/bench/*.ipynb
          - section: This book
            contents: nbs/book/*.ipynb
