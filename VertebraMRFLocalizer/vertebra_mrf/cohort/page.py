"""A static page of thumbnails for checking a cohort by eye, with the doubtful scans first."""

import io
import os
from collections.abc import Sequence
from html import escape
from urllib.parse import quote

from vertebra_mrf.cohort.records import LANDMARKS, REPORT, SEGMENTATION, THUMBNAIL, Record
from vertebra_mrf.files.atomic import encode_text
from vertebra_mrf.files.ownership import Output

_HEAD = """<!DOCTYPE html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>Vertebral landmarks</title>
<style>
body { margin: 1.5rem; background: #17181c; color: #e3e3e8; font: 15px/1.4 system-ui, sans-serif; }
a { color: #8cc4ff; }
nav a, .files a { margin-right: 1em; white-space: nowrap; }
.cards { display: grid; grid-template-columns: repeat(auto-fill, minmax(min(26rem, 100%), 1fr)); gap: 1rem; }
article { padding: .75rem; border-radius: .4rem; background: #24262c; border-top: 4px solid #4b4f59;
  overflow-wrap: anywhere; }
#review article, #empty article { border-color: #f2b03c; }
#failed article { border-color: #ef6a6a; }
article h3 { margin: 0 0 .5rem; font-size: 1rem; }
article p, article ul { margin: .4rem 0 0; }
article ul { padding-left: 1.1rem; color: #f7cf86; }
img { display: block; width: 100%; aspect-ratio: 1; object-fit: contain; background: #000; }
</style>
<h1>Vertebral landmarks</h1>
"""
_LINKS = {LANDMARKS: "landmarks", SEGMENTATION: "segmentation", REPORT: "report"}


def encode_page(records: Sequence[Record], table_name: str) -> Output:
    """Encode the page as HTML. It has no scripts, and links only to files beside it."""
    done = sorted((r for r in records if r.status == "done"), key=lambda r: (r.confidence, -len(r.doubts), r.name))
    sections = {
        ("review", "Needs review"): [record for record in done if record.doubts],
        ("empty", "No vertebra found"): [record for record in records if record.status == "empty"],
        ("failed", "Failed"): [record for record in records if record.status == "failed"],
        ("fine", "Nothing flagged"): [record for record in done if not record.doubts],
    }
    sections = {(key, f"{title} ({len(members)})"): members for (key, title), members in sections.items() if members}
    with io.StringIO() as page:
        page.write(f"{_HEAD}<p>Scans: {len(records)}, least confident first. For research, not diagnosis.</p>\n<nav>")
        page.writelines(f'<a href="#{key}">{title}</a> ' for key, title in sections)
        page.write(f'<a href="{table_name}">Table (CSV)</a></nav>\n')
        for (key, title), members in sections.items():
            page.write(f'<section id="{key}"><h2>{title}</h2><div class="cards">\n')
            page.writelines(map(_card, members))
            page.write("</div></section>\n")
        return Output(encode_text(page.getvalue() + "</html>\n"))


def _card(record: Record) -> str:
    def url(suffix: str) -> str:
        return quote(os.fsencode(record.stem + suffix))

    parts = [f"<h3>{escape(record.name)}</h3>"]
    if THUMBNAIL in record.digests:
        image = f'<img src="{url(THUMBNAIL)}" loading="lazy" alt="Views of {escape(record.name)}">'
        parts.append(f'<a href="{url(THUMBNAIL)}">{image}</a>')
    if record.levels:
        span = " to ".join(dict.fromkeys((record.levels[0], record.levels[-1])))
        verdict = "corrected by hand" if record.edited else f"lowest confidence {record.confidence:.2f}"
        parts.append(f"<p>{span} ({len(record.levels)}), {verdict}</p>")
    if record.doubts:
        parts.append(f"<ul>{''.join(f'<li>{escape(doubt)}</li>' for doubt in record.doubts)}</ul>")
    if record.message:
        parts.append(f"<p>{escape(record.message)}</p>")
    links = [f'<a href="{url(suffix)}">{text}</a>' for suffix, text in _LINKS.items() if suffix in record.digests]
    return f'<article>{"".join(parts)}<p class="files">{" ".join(links)}</p></article>\n'
