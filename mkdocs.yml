site_name: Clarion
site_description: OpenCL for real-time work in Python
site_dir: build/site
strict: true
validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

theme:
  name: material
  font: false  # The theme's own fonts would be fetched from another host.
  icon:
    logo: material/creation
  palette:
    - { media: "(prefers-color-scheme: light)", scheme: default, primary: black }
    - { media: "(prefers-color-scheme: dark)", scheme: slate, primary: black }
  features: [content.code.copy, navigation.footer, search.highlight]

hooks: [tools/api_reference.py]
watch: [src]
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [src]
          options:
            extensions: [tools/api_reference.py]
            docstring_style: null
            filters: ["!^__init__$"]  # The extension chooses the members.
            line_length: 80
            merge_init_into_class: true
            separate_signature: true
            show_bases: false
            show_if_no_docstring: true
            show_root_full_path: false
            show_root_heading: true
            show_signature_annotations: true
            show_source: false
            show_symbol_type_heading: true

markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences:
      relaxed_headers: true
  - toc:
      permalink: true
      slugify: !!python/object/apply:pymdownx.slugs.slugify { kwds: { case: lower } }  # as on a Git host

nav:
  - Home: index.md
  - Start here:
      - tutorial.md
      - cookbook.md
      - systems.md
      - notebooks.md
      - coming-from.md
  - Scene files:
      - scenes.md
      - command-line.md
      - window.md
      - caches.md
      - scene-reference.md
  - Particles:
      - particles.md
      - appearance.md
      - effects.md
      - rules.md
      - events.md
      - checkpoints.md
      - own-models.md
  - Liquids, sand and fire:
      - liquids.md
      - fluids.md
      - sand.md
      - gas.md
  - Pictures:
      - drawing.md
      - fluid-surface.md
      - ray-tracing.md
      - pixel-kernels.md
      - compositing.md
      - python-windows.md
  - Blender: blender.md
  - Kernels:
      - kernels.md
      - memory.md
      - images.md
      - devices.md
      - opengl.md
      - debugging.md
  - Ready-made parts:
      - headers.md
      - algorithms.md
      - geometry.md
      - mesh-files.md
  - Size and speed:
      - benchmarks.md
      - scaling.md
      - limits.md
  # tools/api_reference.py adds the API reference here.
  - architecture.md
