// The core inside a Verilog design, with a bench that checks it against $cos and $sin:
//   $ rope-fpga export --head-dim 8 --layout interleaved --out rope
//   $ iverilog -o example.vvp examples/in_verilog.v rope/rope_core.v && vvp example.vvp

// Rotates the HEADS vectors of each token, from position 0 at reset.
module prefill_rope #(parameter [15:0] HEADS = 2) (
  input clk, rst,
  input in_valid, output in_ready, input [31:0] in_data,
  output out_valid, input out_ready, output [31:0] out_data,
  output fault
);
  // One position beat is enough: position 0, and all those after it.
  localparam [95:0] FROM_ZERO = {32'hffffffff, 16'd0, HEADS, 32'd0};
  reg position_valid = 0;
  wire position_ready, saturated, bad_position;
  always @(posedge clk) position_valid <= rst || position_valid && !position_ready;
  assign fault = saturated || bad_position;

  rope_core rope (
    .aclk(clk), .aresetn(!rst),
    .s_axis_pos_tvalid(position_valid && !rst), .s_axis_pos_tready(position_ready),
    .s_axis_pos_tdata(FROM_ZERO),
    .s_axis_tvalid(in_valid), .s_axis_tready(in_ready), .s_axis_tdata(in_data), .s_axis_tlast(1'b0),
    .m_axis_tvalid(out_valid), .m_axis_tready(out_ready), .m_axis_tdata(out_data), .m_axis_tlast(),
    .status_saturated(saturated), .status_bad_position(bad_position), .status_short_vector(),
    .status_clear(1'b0)
  );
endmodule

module example;
  localparam TOKENS = 20, HEADS = 2, PAIRS = 4;
  reg clk = 0, rst = 1;
  wire valid, fault;
  wire signed [15:0] re, im;
  integer beat = 0;
  real angle;

  // Every pair is (16384, 0), so it comes out as 16384 times (cos, sin).
  prefill_rope #(.HEADS(HEADS)) dut (
    .clk(clk), .rst(rst), .in_valid(!rst), .in_ready(), .in_data({16'd0, 16'd16384}),
    .out_valid(valid), .out_ready(1'b1), .out_data({im, re}), .fault(fault)
  );

  always #5 clk = !clk;
  initial #22 rst = 0;
  initial #100000 $fatal(1, "FAIL: beat %0d never came", beat);

  always @(posedge clk) if (valid) begin
    angle = beat / (HEADS * PAIRS);
    angle = angle * $pow(10000.0, -1.0 * (beat % PAIRS) / PAIRS);
    if (fault || $abs(re - 16384 * $cos(angle)) > 1 || $abs(im - 16384 * $sin(angle)) > 1)
      $fatal(1, "FAIL: beat %0d is (%0d, %0d)", beat, re, im);
    beat = beat + 1;
    if (beat == TOKENS * HEADS * PAIRS) begin
      $display("PASS: %0d tokens within 1 LSB", TOKENS);
      $finish;
    end
  end
endmodule
