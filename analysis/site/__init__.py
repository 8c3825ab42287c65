"""The notebooks, the manual, the figures and the reference as one offline site, built by Sphinx.

Notebooks show their stored outputs, and nothing is run. To add

- a page or a notebook, put it under docs/ or notebooks/. The menu follows the README and report;
- a table or a figure to the gallery, write it under figures/. Its title is in analysis/reporting/layout.py;
- that table to a page, link to its .md in a paragraph of its own;
- a picture with a caption, write ![The caption](picture.png) in a paragraph of its own;
- a module to the reference, list it in pages.py.

A link to a source file shows its code, but one to lib/aggfit/__init__.pyi leads to the reference.
"""
