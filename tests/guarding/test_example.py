"""The example tells the story that it promises."""

import subprocess
import sys
from pathlib import Path

EXAMPLE = Path(__file__).parents[2] / "examples" / "guarded_research.py"

STORY = """\
1. Without the guard, the wrong action is blamed
  ERROR `write` failed with TypeError: can't multiply sequence by non-int of type 'float'
  price in state: '$19.99'
  retries: 0, errors: 1
2. With the guard, the writer is blamed
  ERROR `research` failed with StateViolation: `research` wrote '$19.99' to `price`, \
which expects float: Input should be a valid number
  price in state: None
  retries: 0, errors: 1
3. A typed agent recovers by a retry
  WARNING retry 1 of 2: {'price': '$19.99'} is no Quote
  With tax, a kettle costs $23.99.
  price in state: 19.99
  retries: 1, errors: 0
4. When the retries run out, the error says so
  WARNING retry 1 of 2: {'price': '$19.99'} is no Quote
  WARNING retry 2 of 2: {'price': '$19.99'} is no Quote
  ERROR `research` failed with NoPrice: the model gave no valid price after 2 retries
  price in state: None
  retries: 2, errors: 1
"""


def test_the_example_shows_both_blames_a_recovery_and_an_explicit_error(tmp_path):
    done = subprocess.run([sys.executable, EXAMPLE], cwd=tmp_path, capture_output=True, text=True)

    assert (done.returncode, done.stdout) == (0, STORY), done.stderr
