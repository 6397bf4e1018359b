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

filters:
  - assets/book.lua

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
      - section: Part 1. Stels
        contents:
          - nbs/stels/model.ipynb
          - nbs/stels/synthetic.ipynb
          - nbs/stels/em.ipynb
          - nbs/stels/niw.ipynb
          - nbs/stels/niw_predictive.ipynb
          - nbs/stels/polya.ipynb
          - nbs/stels/gibbs.ipynb
          - nbs/stels/blocked.ipynb
          - nbs/stels/posterior.ipynb
          - nbs/stels/merging.ipynb
          - nbs/stels/descriptors.ipynb
      - section: Stels for photographs
        contents:
          - nbs/stels/sharing.ipynb
          - nbs/stels/edges.ipynb
          - nbs/stels/poses.ipynb
          - nbs/stels/figure.ipynb
          - nbs/stels/layout.ipynb
          - nbs/stels/parts.ipynb
      - section: Part 2. Counting grids
        contents:
          - nbs/grids/bags.ipynb
          - nbs/grids/windows.ipynb
          - nbs/grids/synthetic.ipynb
          - nbs/grids/counting_grid.ipynb
          - nbs/grids/annealing.ipynb
          - nbs/grids/componential.ipynb
          - nbs/grids/factorised.ipynb
          - nbs/grids/lda.ipynb
          - nbs/grids/tessellated.ipynb
          - nbs/grids/epitome.ipynb
          - nbs/grids/layers.ipynb
          - nbs/grids/inference.ipynb
          - nbs/grids/sequences.ipynb
      - section: Layers in video
        contents:
          - nbs/grids/masks.ipynb
          - nbs/vision/synthetic.ipynb
          - nbs/vision/camera.ipynb
          - nbs/vision/motion.ipynb
          - nbs/vision/moving.ipynb
          - nbs/grids/travelling.ipynb
          - nbs/grids/threads.ipynb
          - nbs/grids/sprites.ipynb
          - nbs/tasks/layering.ipynb
          - nbs/vision/panorama.ipynb
      - section: Maps of a collection
        contents:
          - nbs/grids/neighbours.ipynb
          - nbs/grids/links.ipynb
          - nbs/grids/forces.ipynb
          - nbs/grids/places.ipynb
      - section: The papers, reproduced
        contents:
          - nbs/guides/findings.md
          - nbs/guides/verdicts.qmd
          - nbs/results/stels.md
          - nbs/results/grids.md
          - nbs/guides/papers.qmd
          - nbs/guides/departures.qmd
          - section: The protocols
            contents:
              - nbs/experiments/stels_diagrams.ipynb
              - nbs/experiments/stels_sketches.ipynb
              - nbs/experiments/stels_counts.ipynb
              - nbs/experiments/stels_priors.ipynb
              - nbs/experiments/stels_recognition.ipynb
              - nbs/experiments/stels_readings.ipynb
              - nbs/experiments/stels_regions.ipynb
              - nbs/experiments/stels_defaults.ipynb
              - nbs/experiments/stels_planted.ipynb
              - nbs/experiments/stels_masks.ipynb
              - nbs/experiments/grids_textons.ipynb
              - nbs/experiments/grids_spectrum.ipynb
              - nbs/experiments/grids_diagrams.ipynb
              - nbs/experiments/grids_places.ipynb
              - nbs/experiments/grids_sequences.ipynb
              - nbs/experiments/grids_embedding.ipynb
              - nbs/experiments/grids_sports.ipynb
              - nbs/experiments/grids_datasets.ipynb
              - nbs/experiments/grids_scenes.ipynb
              - nbs/experiments/grids_fit.ipynb
              - nbs/experiments/grids_planted.ipynb
              - nbs/experiments/grids_layers.ipynb
              - nbs/experiments/grids_maps.ipynb
      - section: Guides
        contents:
          - nbs/guides/masks.ipynb
          - nbs/guides/layers.ipynb
          - nbs/guides/maps.ipynb
          - nbs/guides/images.ipynb
          - nbs/guides/counts.ipynb
          - nbs/guides/extending.ipynb
          - nbs/guides/reproducing.qmd
          - nbs/guides/scale.qmd
          - nbs/guides/speed.qmd
          - nbs/guides/contributing.qmd
      - text: API reference
        href: nbs/reference/index.qmd
      - section: The machinery
        contents:
          - section: Stels, compiled
            contents:
              - nbs/stels/fast/moments.ipynb
              - nbs/stels/fast/polya.ipynb
              - nbs/stels/fast/chain.ipynb
              - nbs/stels/fast/textbook.ipynb
              - nbs/stels/fast/palettes.ipynb
              - nbs/stels/fast/em.ipynb
              - nbs/stels/fast/labels.ipynb
              - nbs/stels/fast/blocked.ipynb
              - nbs/stels/fast/collapsed.ipynb
              - nbs/stels/fast/merging.ipynb
              - nbs/stels/fast/descriptors.ipynb
              - nbs/stels/fast/edges.ipynb
          - section: Stel estimators
            contents:
              - nbs/stels/models/inputs.ipynb
              - nbs/stels/models/channels.ipynb
              - nbs/stels/models/estimator.ipynb
              - nbs/stels/models/basic.ipynb
              - nbs/stels/models/bayesian.ipynb
              - nbs/stels/models/classifier.ipynb
              - nbs/stels/models/plots.ipynb
          - section: Grids, compiled
            contents:
              - nbs/grids/fast/table.ipynb
              - nbs/grids/fast/products.ipynb
              - nbs/grids/fast/counting_grid.ipynb
              - nbs/grids/fast/componential.ipynb
              - nbs/grids/fast/learning.ipynb
              - nbs/grids/fast/inference.ipynb
              - nbs/grids/fast/layers.ipynb
              - nbs/grids/fast/neighbours.ipynb
              - nbs/grids/fast/forces.ipynb
          - section: Grid estimators
            contents:
              - nbs/grids/models/inputs.ipynb
              - nbs/grids/models/pseudocount.ipynb
              - nbs/grids/models/shards.ipynb
              - nbs/grids/models/estimator.ipynb
              - nbs/grids/models/counting_grids.ipynb
              - nbs/grids/models/epitome.ipynb
              - nbs/grids/models/classifier.ipynb
              - nbs/grids/models/vocabulary.ipynb
              - nbs/grids/models/plots.ipynb
          - section: From images to words
            contents:
              - nbs/vision/arrays.ipynb
              - nbs/vision/units.ipynb
              - nbs/vision/finding.ipynb
              - nbs/vision/stills.ipynb
              - nbs/vision/video.ipynb
              - nbs/vision/images.ipynb
              - nbs/vision/sift.ipynb
              - nbs/vision/dino.ipynb
              - nbs/vision/saliency.ipynb
              - nbs/vision/pooling.ipynb
              - nbs/vision/words.ipynb
              - nbs/vision/svm.ipynb
          - section: From text to words
            contents:
              - nbs/text/documents.ipynb
              - nbs/text/rows.ipynb
              - nbs/text/headers.ipynb
              - nbs/text/tables.ipynb
              - nbs/text/loading.ipynb
              - nbs/text/words.ipynb
              - nbs/text/synthetic.ipynb
          - section: Tasks
            contents:
              - nbs/tasks/reading.ipynb
              - nbs/tasks/streams.ipynb
              - nbs/tasks/looks.ipynb
              - nbs/tasks/parts.ipynb
              - nbs/tasks/segmenter.ipynb
              - nbs/tasks/lined_up.ipynb
              - nbs/tasks/plots.ipynb
              - nbs/tasks/keys.ipynb
              - nbs/tasks/shots.ipynb
              - nbs/tasks/separating.ipynb
              - nbs/tasks/layered_frame.ipynb
              - nbs/tasks/stretches.ipynb
              - nbs/tasks/video_layers.ipynb
              - nbs/tasks/items.ipynb
              - nbs/tasks/picture_words.ipynb
              - nbs/tasks/laying_out.ipynb
              - nbs/tasks/laid_out.ipynb
              - nbs/tasks/mapper.ipynb
          - section: A map's page
            contents:
              - nbs/explorer/page.ipynb
              - nbs/explorer/slots.ipynb
              - nbs/explorer/album.ipynb
              - nbs/explorer/of_grids.ipynb
          - section: Commands
            contents: nbs/commands/*.ipynb
          - section: Saving models
            contents: nbs/saving/*.ipynb
          - section: Compiling
            contents:
              - nbs/compiled/kernels.ipynb
              - nbs/compiled/first_use.ipynb
              - nbs/rehearsal.ipynb
              - nbs/compiled/lanes.ipynb
              - nbs/compiled/elementary.ipynb
              - nbs/compiled/turns.ipynb
          - section: Shared by all
            contents:
              - nbs/typing.ipynb
              - nbs/limits.ipynb
              - nbs/fitted.ipynb
              - nbs/writing.ipynb
              - nbs/style.ipynb
              - nbs/bundle.ipynb
              - nbs/public_names.ipynb
          - section: Reproducing
            contents: nbs/reproduce/*.ipynb
          - section: Benchmarks
            contents: nbs/bench/*.ipynb
          - section: This book
            contents: nbs/book/*.ipynb

quartodoc:
  package: stel_nbs
  dir: nbs/reference
  title: API reference
  renderer:
    style: markdown
    table_style: description-list
  options:
    include_inherited: true
  sections:  # the names of stel_nbs itself are loaded lazily, so they must be found dynamically
    - title: Stel models
      desc: >-
        Names without a dot are imported from `stel_nbs` itself. Sizes are (rows, columns). The estimators follow scikit-learn, so they work in pipelines and have its usual methods: `get_params` and `set_params`, `fit_transform` wherever there is a `transform`, and for a classifier a `score` that is its accuracy. [Part 1](../stels/model.ipynb) derives these. There are M images of H × W pixels and D channels, and S stels.
      contents:
        - {name: BayesianStelModel, dynamic: true}
        - {name: StelModel, dynamic: true}
        - {name: StelClassifier, dynamic: true}
        - {name: NormalInverseWishart, dynamic: true}
        - stels.descriptors.stel_descriptors
        - stels.posterior.dirichlet_mixture
        - stels.posterior.DirichletMixture
        - stels.posterior.co_assignment
        - stels.posterior.split_r_hat
    - title: Masks and parts
      desc: >-
        [A guide](../guides/masks.ipynb) shows these at work.
      contents:
        - {name: Segmenter, dynamic: true}
        - tasks.parts.Segmentation
        - {name: DinoFeatures, dynamic: true}
        - {name: plot_parts, dynamic: true}
    - title: Layers in video
      desc: >-
        [A guide](../guides/layers.ipynb) shows these at work.
      contents:
        - {name: VideoLayers, dynamic: true}
        - tasks.layered_frame.LayeredFrame
    - title: Maps
      desc: >-
        [A guide](../guides/maps.ipynb) shows these at work.
      contents:
        - {name: Mapper, dynamic: true}
        - {name: write_map, dynamic: true}
        - {name: load_documents, dynamic: true}
        - text.documents.Documents
    - title: Counting grids
      desc: >-
        [Part 2](../grids/bags.ipynb) derives these. There are T bags, Z words and L cells.
      contents:
        - {name: ComponentialCountingGrid, dynamic: true}
        - {name: CountingGrid, dynamic: true}
        - {name: LayeredEpitome, dynamic: true}
        - {name: GridClassifier, dynamic: true}
        - grids.layers.Layers
        - grids.sequences.count_transitions
        - grids.sequences.filter_places
    - title: From files to words
      desc: >-
        [A guide](../guides/images.ipynb) lists what is read, and how.
      contents:
        - {name: load_images, dynamic: true}
        - vision.images.ImageSet
        - vision.arrays.resize
        - {name: DenseSift, dynamic: true}
        - {name: VisualWords, dynamic: true}
        - vision.words.mean_patches
        - vision.pooling.bags_of
        - vision.pooling.pyramid_descriptors
        - {name: intersection_kernel, dynamic: true}
    - title: Pictures
      desc: >-
        A figure shows itself as the last value of a notebook cell. Elsewhere, call its `show` or `savefig`.
      contents:
        - {name: plot_stels, dynamic: true}
        - {name: plot_overlays, dynamic: true}
        - {name: plot_traces, dynamic: true}
        - {name: plot_colours, dynamic: true}
        - {name: plot_top_words, dynamic: true}
        - {name: plot_patches, dynamic: true}
        - {name: plot_windows, dynamic: true}
        - {name: plot_classes, dynamic: true}
        - {name: write_explorer, dynamic: true}
        - style.gallery
        - commands.folders.save_picture
    - title: Saving
      desc: >-
        A saved model opens in every later release.
      contents:
        - {name: save_model, dynamic: true}
        - {name: load_model, dynamic: true}
    - title: Data to try
      desc: >-
        All of it is made on the spot, or comes with scikit-image and scikit-learn.
      contents:
        - reproduce.demo_data.motorbikes
        - reproduce.demo_data.photograph
        - stels.synthetic.planted_images
        - stels.synthetic.posed_images
        - text.synthetic.planted_articles
        - grids.synthetic.rainbow
        - grids.synthetic.shuffled_crops
        - grids.synthetic.Crops
        - grids.synthetic.sprite_video
        - vision.synthetic.planted_film
        - vision.synthetic.Actor
