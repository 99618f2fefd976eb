"""Who to cite for each function. The entries are in references.bib."""

import re
from importlib.resources import files

# A function's source that is not here has no checked entry, and is shown as text.
SOURCES = {
    "Ben-Ari & Steinberg 2007": "benari2007",
    "Bratley, Fox & Niederreiter 1992": "bratley1992",
    "Chen, Loeppky, Sacks & Welch 2016": "chen2016",
    "Cheng & Sandu 2010": "cheng2010",
    "Currin, Mitchell, Morris & Ylvisaker 1988": "currin1988",
    "Currin, Mitchell, Morris & Ylvisaker 1991": "currin1991",
    "Forrester, Sóbester & Keane 2008": "forrester2008",
    "Franke 1979": "franke1979",
    "Friedman 1991": "friedman1991",
    "Genz 1984": "genz1984",
    "Harper & Gupta 1983": "harper1983",
    "Higdon 2002": "higdon2002",
    "Kenett & Zacks 1998": "kenett1998",
    "Lim, Sacks, Studden & Welch 2002": "lim2002",
    "Maciel 2020": "maciel2020",
    "Moon 2010": "moon2010",
    "Morokoff & Caflisch 1995": "morokoff1995",
    "Oakley & O'Hagan 2004": "oakley2004",
    "Preston, Tonks & Wallace 2003": "preston2003",
    "Santner, Williams & Notz 2003": "santner2003",
    "Welch, Buck, Sacks, Wynn, Mitchell & Morris 1992": "welch1992",
    "Williams, Higdon, Gattiker, Moore, McKay & Keller-McNulty 2006": "williams2006",
}


def bibliography(latex: str) -> str:
    """The BibTeX entries that `latex` cites, and no others."""
    cited = re.findall(r"\\cite[a-z]*(?:\[[\w;]*\])*\{([\w,]+)\}", latex)
    text = files("pytest_vlse.report").joinpath("templates/references.bib").read_text("utf-8")
    entries = {re.split("[{,]", entry)[1]: entry for entry in text.strip().split("\n\n")}
    return "\n".join(f"{entries[key]}\n" for key in sorted({*",".join(cited).split(",")} - {""}))
