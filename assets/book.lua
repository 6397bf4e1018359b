-- Tidy the book's code blocks.
function CodeBlock(block)
  -- quartodoc shows a named tuple as a call with no arguments.
  if block.text:match("^[%l_.]*%u%w+%(%)$") then
    return {}
  end
  -- The reference has a docstring's sections, and in a chapter they would bury the code.
  block.text = block.text:gsub('\n\n *%u%l+\n *%-%-%-+\n.-"""', '"""')
  return block
end
