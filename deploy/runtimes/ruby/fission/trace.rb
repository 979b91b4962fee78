# frozen_string_literal: true

module Fission
  # Words an error in the terms of the function's author.
  class Trace
    MAX_FRAMES = 50
    LONE_FILE = "the function's file"
    # The frames of this runtime, and those that RubyGems adds to require.
    PLUMBING = /\A#{Regexp.escape(File.dirname(__dir__))}\/|\A<internal:|bundled_gems\.rb|kernel_require\.rb/

    # lone_file is the function's file, if the package is no more than that.
    def initialize(root, lone_file)
      @root = File.join(root, '')
      @lone_file = lone_file
    end

    # The function's file and line, the cause, the frames, and likewise the errors behind it.
    def describe(error)
      frames = error.backtrace.to_a.map { text(it) }.grep_v(PLUMBING)
      # A syntax error's message begins with its place.
      place = frames.find { own?(it) }&.[](/\A.*?:\d+/) unless error.is_a?(SyntaxError)
      first = [place, "#{text(error.message).chomp} (#{error.class})"].compact.join(': ')
      description = shorten([first, *frames.first(MAX_FRAMES)].join("\n\tfrom "))
      error.cause ? "#{description}\ncaused by #{describe(error.cause)}" : description
    end

    # Makes the paths in a text relative to the package.
    def shorten(description)
      return description.gsub(@root, '') unless @lone_file

      description.gsub(/#{Regexp.escape(@lone_file)}(?::(\d+))?/) { $1 ? "#{LONE_FILE}, line #{$1}" : LONE_FILE }.gsub(@root, '')
    end

    private

    def text(string) = string.to_s.dup.force_encoding('UTF-8').scrub

    def own?(frame) = frame.start_with?(@root) && !frame.start_with?("#{@root}vendor/")
  end
end
