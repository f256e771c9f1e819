"""Converts a height and a weight to centimetres and kilograms."""

import argparse
import json

CM_PER_INCH = 2.54
KG_PER_POUND = 0.45359237


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, usage=argparse.SUPPRESS)
    for unit in ("feet", "inches", "cm", "stone", "pounds", "kg"):
        parser.add_argument(f"--{unit}", type=float, default=0.0)
    given = parser.parse_args()
    if min(vars(given).values()) < 0:
        parser.error("a measurement cannot be negative")

    inches: float = given.feet * 12 + given.inches
    pounds: float = given.stone * 14 + given.pounds
    if (inches and given.cm) or (pounds and given.kg):
        parser.error("give each measurement in one system of units")
    cm: float = given.cm or inches * CM_PER_INCH
    kg: float = given.kg or pounds * KG_PER_POUND
    if not 50 <= cm <= 275:
        parser.error(f"a height of {cm:.0f} cm is not plausible")
    if not 20 <= kg <= 650:
        parser.error(f"a weight of {kg:.0f} kg is not plausible")
    print(json.dumps({"height_cm": round(cm, 2), "weight_kg": round(kg, 2)}))


if __name__ == "__main__":
    main()
