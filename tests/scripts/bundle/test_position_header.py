"""The C header's position beats, against Python's."""

import re

import pytest

from rope_fpga import core, export, position_beat, position_writes
from tests.scripts.tools import ROOT, needs, shell
from tests.support import slow

STRICT = "cc -std=c99 -Wall -Wextra -Wconversion -Werror -pedantic"


@needs("cc")
@pytest.mark.parametrize("axes", [slow(1), 3])
def test_c_sends_the_beats_that_python_does(axes, tmp_path):
    rope = core(head_dim=8, sections=(2, 1, 1) if axes > 1 else None, programmable=True)
    export(rope, tmp_path)
    beats = {
        ".position = -2, .vectors = 65535": position_beat(rope, -2, 65535),
        ".bypass = 2, .profile = 255, .further = 0xfffffffe": position_beat(
            rope, 0, 0, profile=255, bypass=True, further=0xFFFF_FFFE
        ),
    }
    if axes > 1:
        fields = ".position = 1, .axes_given = true, .axis_1 = -2, .axis_2 = 3, .vectors = 4"
        beats[fields] = position_beat(rope, (1, -2, 3), 4)
    manual = re.search(r"```c\n(.*?)```", (ROOT / "docs/integration.md").read_text(), re.DOTALL)[1]
    (tmp_path / "main.c").write_text(f"""{manual}
        #include <stdio.h>
        static uint32_t map[16];
        static void show(uint32_t state) {{
            for (unsigned n = 0; n < ROPE_CORE_POSITION_WORDS; n++)
                printf("%lu ", (unsigned long)map[ROPE_CORE_POSITION(n) / 4]);
            printf("%lu %lu\\n", (unsigned long)map[ROPE_CORE_SEND / 4], (unsigned long)state);
        }}
        #define SEND(...) show(rope_core_send(map, (rope_core_beat){{__VA_ARGS__}}))
        int main(void) {{
            {" ".join(f"SEND({fields}); map[ROPE_CORE_SEND / 4] = 0;" for fields in beats)}
            show(prefill(map, 512));
            SEND(.position = 9);
            return 0;
        }}""")
    printed = shell(f"{STRICT} main.c -lm && ./a.out", tmp_path).stdout
    *sent, too_early = ([*map(int, line.split())] for line in printed.splitlines())
    wanted = [*beats.values(), position_beat(rope, 0, 40, further=511)]
    assert sent == [[value for _, value in position_writes(rope, beat)] + [0] for beat in wanted]
    assert too_early == [*sent[-1][:-1], 1], "a send while a beat waits must write nothing"
    header = (tmp_path / "rope_core.h").read_text()
    assert "ROPE_CORE_SEND 0x10u" in header and "POSITION(word) (0x20u" in header


@needs("cc")
@pytest.mark.slow
def test_c_packs_a_scale_and_the_weights_flags(tmp_path):
    rope = core(head_dim=4, programmable=True, quantize="static", qk_norm=True, norm_eps=1)
    export(rope, tmp_path)
    (tmp_path / "main.c").write_text("""
        #include <stdio.h>
        #include "rope_core.h"
        int main(void) {
            uint32_t words[ROPE_CORE_POSITION_WORDS];
            rope_core_beat beat = {.scale = 0.1f, .key_weights = 1, .load_weights = 1};
            rope_core_pack(beat, words);
            for (unsigned n = 0; n < ROPE_CORE_POSITION_WORDS; n++)
                printf("%lu ", (unsigned long)words[n]);
            return 0;
        }""")
    words = shell(f"{STRICT} main.c -lm && ./a.out", tmp_path).stdout.split()
    beat = position_beat(rope, 0, 0, scale=0.1, key_weights=True, load_weights=True)
    assert [*map(int, words), 1] == [value for _, value in position_writes(rope, beat)]
