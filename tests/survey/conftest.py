import sys
from pathlib import Path

# For `benchmarks`. It goes last, so that an installed package is still the one under test.
sys.path.append(str(Path(__file__).parents[2]))
