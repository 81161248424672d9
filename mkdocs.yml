# The manual as a site, which `zensical build` makes.
site_name: cardenvs
site_description: Fast reinforcement-learning environments for the card games 3-6-9 and 66
# The site mirrors the repository, so the same links work in both. It takes in only these files.
docs_dir: .
exclude_docs: |
  /*
  !/README.md
  !/CHANGELOG.md
  !/docs/
  !/examples/
  !/cardenvs/
  /cardenvs/**/*.*
  !/cardenvs/**/*.py
  /docs/tools/
  __pycache__/
theme:
  font: false  # It would be fetched from another host.
  features: [content.code.copy, navigation.footer, search.highlight, toc.follow]
extra_css: [docs/assets/tables.css]
plugins: [offline, search]
extra:
  polyfills: [docs/assets/iframe-worker.js]  # By this name, it replaces one from another host.
markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
  - toc: {permalink: true, toc_depth: 3}
nav:
  - Home: README.md
  - docs/install.md
  - Tutorials: [docs/tutorials/train.md, docs/tutorials/bot.md, docs/tutorials/thresholds.md]
  - docs/examples.md
  - The games: [docs/369.md, docs/66.md, docs/watching.md]
  - Learning:
      - docs/environments.md
      - docs/rewards.md
      - docs/training.md
      - docs/models.md
      - docs/gymnasium.md
      - docs/trainers.md
  - Bots:
      [docs/agents.md, docs/bots.md, docs/arena.md, docs/review.md, docs/exploit.md, docs/records.md]
  - Research: [docs/study.md, docs/findings.md, docs/rule-sheet.md]
  - Measurements: [docs/speed.md, docs/strength.md, docs/statistics.md]
  - Reference: [docs/api.md, docs/commands.md, docs/glossary.md, CHANGELOG.md]
  - Development: [docs/architecture.md, docs/contributing.md]
