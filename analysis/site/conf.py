"""Sphinx's settings."""

import gc

gc.set_threshold(100_000)  # its pages are large trees, which hold no garbage

project = html_title = "aggfit"
extensions = ["sphinx.ext.autodoc", "sphinx.ext.napoleon", "sphinx.ext.viewcode"]
extensions += ["myst_nb", "analysis.site.extension"]

# Markdown as GitHub and Jupyter read it.
myst_enable_extensions = ["amsmath", "dollarmath", "html_image", "strikethrough"]
myst_disable_syntax = ["myst_line_comment", "myst_role", "myst_target"]
myst_heading_anchors = 6
myst_dmath_allow_space = False  # so that "$5 or $6" stays text
myst_dmath_allow_labels = False
myst_dmath_double_inline = True
smartquotes = False  # it would turn the -- of an option into a dash
highlight_language = "none"
# What docutils can't read as markup stays text, so that is no fault.
suppress_warnings = ["docutils", "myst.header", "myst.strikethrough", "misc.highlighting_failure"]

nb_execution_mode = "off"
nb_merge_streams = True
nb_code_prompt_show = nb_code_prompt_hide = "Code"
nb_mime_priority_overrides = [("html", "application/vnd.jupyter.widget-view+json", None)]  # needs a CDN

default_role = "py:obj"  # a `name` in a docstring links to its entry, if it has one
autodoc_default_options = {"members": True, "undoc-members": True, "special-members": "__call__"}
autodoc_member_order = "bysource"
autodoc_typehints = "none"  # the docstrings give the types in words
add_module_names = False
toc_object_entries_show_parents = "hide"
napoleon_google_docstring = False
napoleon_custom_sections = [("Attributes", "params_style")]
strip_signature_backslash = True  # or else model_ loses its underscore

html_theme = "furo"
pygments_dark_style = "github-dark"  # the default underlines imports, as if they were links
html_math_renderer = "mathml"
html_static_path = ["static"]
html_css_files = ["site.css"]
html_js_files = ["figures.js"]
html_show_search_summary = False  # a page on file:// may not fetch another
html_scaled_image_link = html_copy_source = html_show_copyright = False
html_use_index = html_domain_indices = False
