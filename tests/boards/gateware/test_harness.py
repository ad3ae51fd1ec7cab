import re

from rope_boards.gateware.harness import Harness
from rope_hdl.tools.verilog import to_verilog
from rope_sim.simulators.emitted import core_file
from tests.boards.lines import NORM
from tests.support import make_config


def test_it_connects_every_port_of_a_core_with_side_streams_and_exponents():
    config = make_config(4, out_data="int8", quantize="dynamic", angles="input", **NORM)
    exported = re.search(rf"module {config.name}\b(.*?);", core_file(config).read_text(), re.S)
    ports = set(re.findall(r"(\w+)\s*[,)]", re.sub("//.*", "", exported[1])))
    assert {"s_axis_angle_tdata", "s_axis_weight_tready", "m_axis_tuser"} <= ports
    assert set(re.findall(r"\.(\w+)\(", to_verilog(Harness(config), "harness"))) == ports
