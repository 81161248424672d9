site_name: cardenvs
site_description: Fast reinforcement-learning environments for the card games 3-6-9 and 66
use_directory_urls: false  # So that the built site also opens from a folder.
theme:
  name: readthedocs
  highlightjs: false  # It would be fetched from another host. Pygments colours the code instead.
  navigation_depth: 2
extra_css: [site.css]
hooks: [docs/tools/site_hooks.py]
exclude_docs: tools/
not_in_nav: source/
validation:
  anchors: warn
  omitted_files: warn
  unrecognized_links: warn
markdown_extensions:
  - pymdownx.highlight: {noclasses: true}
  - pymdownx.superfences
  - toc: {permalink: true, toc_depth: 3}
nav:
  - Home: index.md
  - Tutorials: [tutorials/train.md, tutorials/bot.md, tutorials/thresholds.md]
  - The games: [369.md, 66.md, watching.md]
  - Learning: [environments.md, rewards.md, training.md, gymnasium.md, trainers.md]
  - Bots: [agents.md, bots.md, arena.md, review.md, exploit.md, records.md]
  - Research: [study.md, findings.md]
  - Measurements: [speed.md, strength.md, statistics.md]
  - Reference: [api.md, commands.md, glossary.md, changelog.md]
  - Development: [architecture.md, contributing.md]
