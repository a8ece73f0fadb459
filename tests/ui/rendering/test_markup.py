import re

import pandas as pd

from bayes_ui.rendering.blocks import Table
from bayes_ui.rendering.markup import render_html


def test_a_small_value_keeps_its_decimals_beside_large_ones():
    table = render_html(Table("Rates", pd.DataFrame({"Rate": [92.614, 436.851, 1308.062]})))
    assert re.findall(r"<td[^>]*>([^<]*)", table) == ["92.61", "436.85", "1,308.06"]
