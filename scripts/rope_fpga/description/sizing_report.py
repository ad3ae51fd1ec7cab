"""Estimates on a device in words, for `info` and `fit`. A tilde marks each estimated figure."""

from rope_fpga.description import Facts
from rope_fpga.description.report import Section
from rope_hdl.families import find_family

__all__ = ["assumptions", "core_table", "device_section", "rate_text", "shortage", "verdict"]


def device_section(facts: Facts) -> Section:
    """``facts`` is what `info` gives with a device."""
    device, core = facts["device"], facts["estimate"]
    rows = [
        (name[0].upper() + name[1:], f"{_count(core, key)} of {device[key]:,}")
        for key, name in _names(device).items()
    ]
    rows.append(("Fits", verdict(core, device)))
    if core["cycles_per_token"]:
        rows.append(("Cycles a token", f"{core['cycles_per_token']:,}"))
    if core["tokens_per_second"]:
        rows.append(("Tokens a second", f"~{rate_text(core['tokens_per_second'])}"))
    return Section(f"On the {device['name']}", rows + assumptions(facts, core["mhz"]))


def core_table(facts: Facts) -> Section:
    """``facts`` is what `fit` gives. Without a clock, it shows what each core would need."""
    device, rate, rows = facts["device"], facts["tokens_per_second"], []
    for core in facts["cores"]:
        row = ["*" if core is facts["recommended"] else ""]
        row += [str(core["options"][name]) for name in ("lanes", "fold", "multipliers", "heads")]
        row += [_count(core, key) for key in _names(device)]
        row += [f"{core['share']:.1%}", f"{core['cycles_per_token']:,}"]
        if device["mhz"]:
            row.append(f"~{rate_text(core['tokens_per_second'])}")
        elif rate:
            row.append(f"{rate * core['cycles_per_token'] / 1e6:,.2f}")
        notes = ["may not fit"] * bool(core["tight"])
        notes += [f"at ~{core['mhz']:g} MHz"] if core["mhz"] != device["mhz"] else []
        rows.append([*row, "; ".join(notes)])
    header = ["", "Lanes", "Fold", "Mult.", "Heads", device["lut_unit"].split()[-1], "FFs", "DSPs"]
    header[5] = header[5][0].upper() + header[5][1:]
    header += ["RAMs", "Share", "Cycles/token"]
    header += ["Tokens/s"] if device["mhz"] else ["MHz needed"] * bool(rate)
    return Section(f"Cores for {facts['model']} on the {device['name']}", rows, [*header, ""])


def assumptions(facts: Facts, mhz: float | None) -> list[tuple[str, str]]:
    """What the figures rest on, at the clock ``mhz``."""
    device, work = facts["device"], facts["workload"]
    token = work["missing"] or (
        f"{work['vectors']:,} vectors: the Q and K heads of {work['layers']:,} "
        f"layer{'s' * (work['layers'] != 1)}, with a new position after every {work['sharing']:,}"
    )
    estimates = "~ marks an estimate, of the core alone; LUTs are fitted to Yosys's counts"
    if not device["rated_mhz"]:
        estimates += ". Vivado has not run this core, and may count differently"
    return [("A token", token), ("Clock", _clock(device, mhz)), ("Estimates", estimates)]


def verdict(core: Facts, device: Facts) -> str:
    if not core["fits"]:
        certain = set(core["exceeds"]) - set(core["tight"])
        return f"{'no' if certain else 'probably not'}: it needs {shortage(core, device)}"
    return "probably, but it nearly fills the chip" if core["tight"] else "yes"


def shortage(core: Facts, device: Facts) -> str:
    names = _names(device)
    return "; ".join(
        f"{_count(core, key)} {names[key]}, and the {device['name']} has {device[key]:,}"
        for key in core["exceeds"]
    )


def rate_text(rate: float) -> str:
    """Rounded down, so that the figure still holds."""
    return f"{int(rate):,}" if rate >= 100 else f"{int(rate * 100) / 100:g}"


def _names(device: Facts) -> dict[str, str]:
    family = find_family(device["target"])
    return {
        "luts": device["lut_unit"],
        "flip_flops": "flip-flops",
        "dsps": f"DSP blocks ({family.dsp.cell})",
        "rams": f"RAM blocks ({family.ram.cell})",
    }


def _count(core: Facts, key: str) -> str:
    return f"{'~' * (key in core['estimated'])}{core[key]:,}"


def _clock(device: Facts, mhz: float | None) -> str:
    rated = device["rated_mhz"]
    if not mhz:
        return "none is known for this device: give yours with --clock, for tokens a second"
    if device["mhz_is_assumed"]:
        return f"~{mhz:g} MHz, a cautious estimate; `bench` measures it, and --clock gives yours"
    if rated and mhz > rated:
        return f"{mhz:g} MHz as you gave it, which is ABOVE the device's rating of {rated:g} MHz"
    return f"{mhz:g} MHz as you gave it; nothing here has checked that the core reaches it"
