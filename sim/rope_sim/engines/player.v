// Plays traffic from files into a core, and writes its output to another.
// interpreted.py defines the macros, and gives the numbers as plusargs.
// No core's name starts with an underscore, so none can clash with this module's.
module _player;
  localparam FINISHED = 0, HUNG = 2, UNSTABLE = 3, SURPLUS = 4, UNDEFINED = 5;

  reg aclk = 0, aresetn = 0, sending = 0, ready = 0;
  reg [64+8+`INPUT_BITS-1:0] beat, next_beat;  // tuser, tlast and tdata, each in whole bytes.
  wire [`FEEDS-1:0] feeds_offering, feeds_ready;
  wire data_ready, valid, last;
  wire [`OUTPUT_BITS-1:0] data;
  wire [63:0] user;
  wire [2:0] status;

  `CORE core (
    .aclk(aclk), .aresetn(aresetn),
    `FEED_PORTS
    .s_axis_tvalid(sending), .s_axis_tready(data_ready),
    .s_axis_tdata(beat[`INPUT_BITS-1:0]), .s_axis_tlast(beat[`INPUT_BITS]),
    .m_axis_tvalid(valid), .m_axis_tready(ready), .m_axis_tdata(data), .m_axis_tlast(last),
`ifdef HAS_USER
    .s_axis_tuser(beat[`INPUT_BITS+8+:`USER_BITS]),
`endif
`ifdef HAS_OUTPUT_USER
    .m_axis_tuser(user[`OUTPUT_USER_BITS-1:0]),
`endif
`ifdef PROGRAMMABLE
    .s_axil_awvalid(1'b0), .s_axil_awaddr(16'b0), .s_axil_wvalid(1'b0), .s_axil_wdata(32'b0),
    .s_axil_wstrb(4'b0), .s_axil_bready(1'b0), .s_axil_arvalid(1'b0), .s_axil_araddr(16'b0),
    .s_axil_rready(1'b0),
`endif
    .status_saturated(status[0]), .status_bad_position(status[1]),
    .status_short_vector(status[2]), .status_clear(1'b0)
  );
  generate
    if (`OUTPUT_USER_BITS < 64) assign user[63:`OUTPUT_USER_BITS] = 0;
  endgenerate

  string files;  // The folder that holds them.
  integer inputs, outputs;
  integer wanted, data_idle, stall, seed, timeout, drain;
  integer received = 0, quiet = 0;
  reg [64+8+`OUTPUT_BITS-1:0] offered, held;
  reg stalled = 0;

  task finish(input integer outcome);
    begin
      $display("outcome %0d %0d %0d", ^status === 1'bx ? UNDEFINED : outcome, received, status);
      $fclose(outputs);
      $finish;
    end
  endtask

  function pause(input integer chance);
    if (chance == 0) pause = 0;
    else pause = ($random(seed) >> 8 & 65535) < chance;
  endfunction

  initial begin
    if (!($value$plusargs("files=%s", files)
        && $value$plusargs("wanted=%d", wanted) && $value$plusargs("seed=%d", seed)
        && $value$plusargs("data_idle=%d", data_idle) && $value$plusargs("stall=%d", stall)
        && $value$plusargs("timeout=%d", timeout) && $value$plusargs("drain=%d", drain)))
      $fatal(1, "a plusarg is missing");
    if ($test$plusargs("waves")) begin
      $dumpfile({files, "/waves.fst"});
      $dumpvars(0, core);
    end
    inputs = $fopen({files, "/inputs.bin"}, "rb");
    outputs = $fopen({files, "/outputs.hex"}, "w");
    beat = 0;
    forever #5 aclk = !aclk;
  end

  // The feeds are the position stream and the side streams.
  localparam [32*`FEEDS-1:0] WIDTHS = {`FEED_BITS};
  for (genvar n = 0; n < `FEEDS; n = n + 1) begin : feed
    reg tvalid = 0;
    wire tready;
    reg [WIDTHS[32*n+:32]-1:0] tdata = 0, next;
    integer file, idle;
    assign feeds_offering[n] = tvalid, feeds_ready[n] = tready;

    initial begin
      if (!$value$plusargs($sformatf("idle%0d=%%d", n), idle)) $fatal(1, "a plusarg is missing");
      #1 file = $fopen($sformatf("%s/feed%0d.bin", files, n), "rb");
    end

    always @(posedge aclk)
      if (aresetn && (!tvalid || tready)) begin
        tvalid <= 0;
        if (!pause(idle)) if ($fread(next, file) > 0) {tvalid, tdata} <= {1'b1, next};
      end
  end

  always @(posedge aclk) begin
    aresetn <= 1;
    if (aresetn) begin
      quiet = |(feeds_offering & feeds_ready) || sending && data_ready ? 0 : quiet + 1;
      if (!sending || data_ready) begin
        sending <= 0;
        if (!pause(data_idle))
          if ($fread(next_beat, inputs) > 0) {sending, beat} <= {1'b1, next_beat};
      end
      ready <= !pause(stall);

      offered = {user, 7'b0, last, data};
      if (^{feeds_ready, data_ready, valid, valid && ^offered} === 1'bx) finish(UNDEFINED);
      else if (stalled && !(valid && offered == held)) finish(UNSTABLE);
      else if (received == wanted) begin
        drain = drain - 1;
        if (valid || drain == 0) finish(valid ? SURPLUS : FINISHED);
      end else if (valid && ready) begin
        $fdisplay(outputs, "%h", offered);
        received = received + 1;
        quiet = 0;
      end else if (quiet > timeout) finish(HUNG);
      stalled = valid && !ready;
      held = offered;
    end
  end
endmodule
